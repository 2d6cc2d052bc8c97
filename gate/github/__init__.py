"""The GitHub side: events, API, comment and workflow commands."""
