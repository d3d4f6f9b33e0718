"""Models, versions, tags, erasure and export."""
