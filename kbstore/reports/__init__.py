"""HTML pages, charts and text summaries."""
