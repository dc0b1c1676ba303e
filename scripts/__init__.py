"""Scripts that rebuild and measure the project; users never need them."""
