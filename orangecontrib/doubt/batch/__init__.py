"""The `orange-doubt` command, which runs workflows without the canvas."""
