"""What Python users call: `audit` and its `Results`."""
