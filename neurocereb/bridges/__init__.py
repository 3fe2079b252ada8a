"""Networks from Brian2 and from Lava, as circuits."""
