rules:
  # It asks for `uses: $/host` in place of `./host`. These jobs check the repository out anyway,
  # and actionlint checks an action's inputs through `./`.
  self-repository:
    disable: true
