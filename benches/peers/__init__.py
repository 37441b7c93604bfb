"""Other libraries, driven from their own virtual environment."""
