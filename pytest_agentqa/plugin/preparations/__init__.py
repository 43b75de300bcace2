"""pytest plugins that surround a trial of an app. A run that has only datasets loads none of them, and no browser."""
