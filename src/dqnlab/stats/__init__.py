"""Statistics on plain arrays. Nothing here knows of studies, files or torch."""
