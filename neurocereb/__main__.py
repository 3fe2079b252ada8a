from neurocereb.cli.main import main

main()
