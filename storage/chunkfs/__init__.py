"""`chunkfs://`: write-once files, cut into checksummed chunks and kept on several volumes."""
