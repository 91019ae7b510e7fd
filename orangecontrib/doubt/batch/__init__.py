"""The `orange-doubt` command, which runs saved workflows without the canvas.

Start at `command.py`, which reads the arguments, and go on to `runner.py`.
"""
