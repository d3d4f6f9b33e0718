"""Each module here is a suite: `run(folder)` yields its rows, and may write in `folder`."""
