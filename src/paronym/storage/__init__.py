"""Stored formats: manifests, checksums, directory locks and migrations."""
