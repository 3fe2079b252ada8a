"""What a Loihi-class chip can hold."""
