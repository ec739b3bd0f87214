"""What is known about a ticker, as the store hands it to the features."""
