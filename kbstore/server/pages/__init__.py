"""The pages. They are rendered here, load nothing from another host, and change things through `fetch`."""
