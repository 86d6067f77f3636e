"""Stan programs. The package's top level has the public names."""
