"""Results as folders: manifests, locks, streams and versions."""
