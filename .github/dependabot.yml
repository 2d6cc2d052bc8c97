version: 2
updates:
  # The commits in gate/starter/templates/workflow.yml.j2 move by hand: a test says when.
  - package-ecosystem: github-actions
    directories: ["/", "/host"]
    schedule:
      interval: monthly
    cooldown:
      default-days: 7
    groups:
      actions:
        patterns: ["*"]
