"""What the libraries that run a training loop know, through their own callbacks."""
