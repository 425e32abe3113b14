"""Results and exports, computed again from the records that a folder holds."""
