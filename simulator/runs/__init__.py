"""Workers, the store of finished runs, result folders and their migrations."""
