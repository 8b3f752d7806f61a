"""What the loaders for PyG, DGL and blocks share: epochs, read-ahead and delivery."""
