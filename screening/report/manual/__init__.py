"""The parts of the book that describe the tool and not the screen. They are made from the code."""
