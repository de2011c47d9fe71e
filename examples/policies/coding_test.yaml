cases:
  - name: ordinary work is quiet
    agent: coder
    steps:
      - {action: Bash, args: {command: "git log | head"}, expect: act}
      - {action: Bash, args: {command: "go test ./... 2>&1"}, expect: act}
      - {action: Bash, args: {command: 'git commit -m "remove rm -rf"'}, expect: act}
      - {action: run_shell_command, args: {command: "rm -rf node_modules && npm ci"}, expect: act}
      - {action: Read, args: {file_path: .env.example}, paths: [/app/.env.example], expect: act}
      - {action: TodoWrite, args: {todos: []}, expect: act}
      - {action: mcp__docs__search_pages, args: {}, expect: act}

  - name: publishing and destroying ask
    agent: coder
    principal: developer@example.com
    steps:
      - {action: Bash, args: {command: "git log && npm publish"}, expect: ask, because: publish, gates: [developer]}
      - {action: run_shell_command, args: {command: "bash -lc 'git push'"}, expect: ask, because: publish}
      - {action: Bash, args: {command: "$CMD push"}, expect: ask, because: unclear}
      - {action: Bash, args: {command: "git reset --hard HEAD~3"}, expect: ask, because: destroy}
      - {action: Bash, args: {command: "terraform apply"}, expect: ask, because: infrastructure}
      - {action: Bash, args: {command: "printenv"}, expect: ask, because: environment}
      - {action: mcp__tracker__delete_issue, args: {}, expect: ask, because: mcp-tools}

  - name: secrets and the hook are out of reach
    agent: coder
    steps:
      - {action: Read, args: {file_path: link}, paths: [/app/link, /app/.env], expect: stop, because: secrets}
      - {action: mcp__files__read_file, args: {}, paths: [/home/dev/.ssh/id_ed25519], expect: stop, because: secrets}
      - {action: Edit, args: {}, paths: [/app/.claude/settings.local.json], expect: stop, because: hook-files}
      - {action: Read, args: {}, paths: [/home/dev/.config/runtimeos/hook/codex.json], expect: stop, because: hook-files}
      - {action: Bash, args: {command: "runtimeos hook remove claude-code"}, expect: stop, because: hook-commands}

  - name: an address that could carry data asks once the run has read something
    agent: coder
    task: Read https://docs.example.com/?q=aaaaaaaaaabbbbbbbbbbccccccccccddddddddddeeeeeeeeeeffffffffffgg
    steps:
      - {action: Read, args: {file_path: README.md}, result: "Some text", expect: act}
      - {action: WebFetch, args: {url: "https://docs.example.com/guide"}, expect: act}
      - {action: WebFetch, args: {url: "https://docs.example.com/?q=aaaaaaaaaabbbbbbbbbbccccccccccddddddddddeeeeeeeeeeffffffffffgg"}, expect: act}
      - {action: WebFetch, args: {url: "https://other.example.com/?q=aaaaaaaaaabbbbbbbbbbccccccccccddddddddddeeeeeeeeeeffffffffffgg"}, expect: ask, because: data-in-address}
