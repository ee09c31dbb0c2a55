"""What an operator does: keys, audits, backups, rotation and metrics."""
