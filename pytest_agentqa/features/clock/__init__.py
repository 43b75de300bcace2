"""The page's time: where it starts, and a step that moves it on."""
