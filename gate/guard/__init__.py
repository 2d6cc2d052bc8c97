"""The base guard: a change may not pass by changing the rules that it is judged by."""
