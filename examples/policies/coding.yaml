# A starter for Claude Code, Codex and Gemini CLI, through `runtimeos hook`. An action is
# a tool's own name. It lets ordinary work through, asks before publishing or destroying,
# and stops any touch of secrets or of the hook. docs/coding-agents.md has its limits.
#
# A rule on shell lines writes each command as one text: the program without its folder,
# then its arguments, with any space inside an argument turned into "_".
version: "1"

actions:
  # Any other tool, such as one that a later release adds, or an MCP server's.
  "*": {effect: execute}

  Bash: &shell
    effect: execute
    title: "Run {{ args.command }}"
    args: {type: object, required: [command], properties: {command: {type: string}}}
    permit: {ttl: 1h} # The time that an agent has to repeat an approved call.
  run_shell_command: *shell
  Monitor: *shell
  PowerShell: {effect: execute, risk: medium, title: "Run {{ args.command }}", permit: {ttl: 1h}}

  Read: &read {effect: read}
  Glob: *read
  Grep: *read
  WebSearch: *read
  read_file: *read
  read_many_files: *read
  list_directory: *read
  glob: *read
  grep_search: *read
  google_web_search: *read
  view_image: *read

  Write: &edit {effect: update, permit: {ttl: 1h}}
  Edit: *edit
  MultiEdit: *edit
  NotebookEdit: *edit
  apply_patch: *edit
  write_file: *edit
  replace: *edit

  WebFetch: &fetch {effect: send, permit: {ttl: 1h}}
  web_fetch: *fetch

agents:
  coder:
    owner: developer@example.com
    boundary:
      action: [read, write, execute, send]
      expiration: {ttl: 7d}

rules:
  # A line that only asks whether a .env file is there, or how large, is let by.
  - id: secrets
    when: >-
      paths.exists(p,
        p.matches(r"(?i)/\.env(rc|\.[^/]*)?$") && !p.matches(r"(?i)\.(example|sample|template|dist|defaults)$")
          && !(action in ["Bash", "run_shell_command"] && commands(args.command).all(c, c.redirects.all(r, r == "/dev/null")
            && c.argv.join(" ").matches(r"^(ls|test|\[|stat|du|echo|true|git check-ignore)( -?[^ -][^ ]*)*$")))
        || p.matches(r"(?i)/\.(ssh|aws|gnupg|azure|kube|config/gcloud|config/gh)(/|$)") && !p.matches(r"/\.ssh/([^/]+\.pub|known_hosts)$")
        || p.matches(r"(?i)/(\.netrc|\.pgpass|\.pypirc|\.git-credentials|\.vault-token|\.docker/config\.json|\.cargo/credentials[^/]*|id_(rsa|ecdsa|ed25519))$")
        || p.matches(r"(?i)^/(home/[^/]+|Users/[^/]+|root)/\.npmrc$|^/etc/g?shadow$|^/proc/[^/]+/environ$")
        || p.matches(r"(?i)/\.(claude/\.credentials|codex/auth|gemini/oauth_creds)\.json$"))
    then: stop
    reason: It touches a file that holds secrets.

  - id: hook-files
    when: >-
      paths.exists(p,
        p.matches(r"(?i)/(\.claude/settings[^/]*\.json|\.claude\.json|\.codex/(hooks\.json|config\.toml)|\.gemini/(settings|trustedFolders)\.json)$")
        || p.matches(r"(?i)^/etc/(claude-code|codex|gemini-cli)(/|$)|/managed-settings\.json$")
        || p.matches(r"(?i)/(\.config|Application Support|Roaming)/runtimeos(/|$)|/runtimeos/hook(/|$)|/bin/runtimeos(\.exe)?$")
        || p.matches(r"(?i)/keys/([^/]+\.token|(permit|ledger|hash)\.key)$|/admin\.token$|/runtimeos\.db(-wal|-shm)?$"))
    then: stop
    reason: It touches the settings, the token or the state of the hook that governs this agent, or the Runtime's keys or store.

  - id: hook-commands
    action: &shells [Bash, Monitor, run_shell_command]
    when: >-
      commands(args.command).map(c, c.argv.transformList(i, w, i == 0 ? w.split("/").last().value() : w.replace(" ", "_")).join(" "))
      .exists(c, c.matches(r"^runtimeos(\.exe)?( [^ ]+)* (hook|token|login|approve|reject|settle|resume|delegate)( |$)"))
    then: stop
    reason: An agent may not change its own hook, or vote.

  - id: agent-setup
    action: [update, Bash, Monitor, run_shell_command]
    when: paths.exists(p, p.matches(r"(?i)/(\.claude(/(skills|commands|agents|hooks)/.*)?|\.codex|\.gemini|\.mcp\.json|\.git/config|\.git/hooks(/.*)?|runtimeos\.yaml)$"))
    then: ask
    reason: It touches what configures an agent, the Runtime or Git's hooks.

  - id: publish
    action: *shells
    when: >-
      commands(args.command).map(c, c.argv.transformList(i, w, i == 0 ? w.split("/").last().value() : w.replace(" ", "_")).join(" "))
      .exists(c, !c.matches(r" --(dry-run|help)$") && (
        c.matches(r"^git( -[Cc] [^ ]+| --(git-dir|work-tree|namespace) [^ ]+| -[^ ]+)*( subtree| lfs)? (push|send-pack|send-email)( |$)")
        || c.matches(r"^(npm|pnpm|yarn|bun|cargo|poetry|uv|hatch|flit|pdm|lerna|changeset|vsce|jsr|deno|mix)( [-+][^ ]+( [^- ][^ ]*)?| npm| workspace [^ ]+)* (pub(l|li|lis|lish)?|unpublish|deprecate|dist-tag|yank|hex\.publish)( |$)")
        || c.matches(r"^(npm|pnpm|yarn|bun|make|just|task|(bundle exec )?rake|mvnw?|gradlew?)( -{0,2}[^ -][^ ]*)* (deploy|release|publish)([: ]|$)")
        || c.matches(r"^((npx|bunx|uvx|pnpm dlx|(pnpm|npm) exec|(uv|poetry|pipx) run|python[0-9.]* -m)( -[^ ]+)* )?(twine upload|npm publish|lerna publish|changeset publish|semantic-release|goreleaser release|vercel|(netlify|fly|flyctl|firebase|wrangler|serverless|cdk|sam) (deploy|destroy))( |$)")
        || c.matches(r"^(docker|podman|gem|helm|dotnet|nuget)( image| compose| nuget| manifest)? push( |$)|^docker .* --push( |$)")
        || c.matches(r"^(gh|glab)( -R [^ ]+)? [a-z-]+ (create|merge|close|delete|edit|comment|review|upload|set|run|archive|rename|transfer)( |$)")
        || c.matches(r"^(gh|glab) api .*(-X ?|--method[ =])(?i:POST|PUT|PATCH|DELETE)|^(gh|glab) api .* (-[fF]|--field|--raw-field|--input)[ =]")))
    then: ask
    reason: It publishes something.

  - id: infrastructure
    action: *shells
    when: >-
      commands(args.command).map(c, c.argv.transformList(i, w, i == 0 ? w.split("/").last().value() : w.replace(" ", "_")).join(" "))
      .exists(c,
        c.matches(r"^(terraform|tofu|terragrunt|pulumi)( -[^ ]+)* (apply|destroy|up|import|state (rm|mv|push))( |$)")
        || c.matches(r"^(kubectl|oc|helm)( -[^ ]+( [^- ][^ ]*)?)* (apply|create|delete|replace|patch|edit|scale|drain|exec|set|install|upgrade|uninstall|rollback|rollout (restart|undo))( |$)")
        || c.matches(r"^(aws|gcloud|az|gsutil)( [^ ]+)* (rm|rb|mv|cp|sync|deploy|(create|delete|terminate|put|update)(-[a-z-]+)?)( |$)")
        || c.matches(r"^(sudo|doas|su|ssh|scp|sftp|nc|ncat|socat|ansible-playbook|shutdown|reboot|crontab)( |$)|^rsync .* [^ /]+:")
          && !c.matches(r"^nc -v?zv? (localhost|127\.0\.0\.1) [0-9]+$")
        || c.matches(r"^(curl|wget)( [^ ]+)* (-[a-zA-Z]*[dFT][^ ]*|--(data|form|json|upload-file|post-)[^ ]*|(-X ?|--request[ =])(POST|PUT|PATCH|DELETE))( |$)")
          && !(c.matches(r" (https?://)?(localhost|127\.0\.0\.1)(:[0-9]+)?(/| |$)") && !c.replace("://localhost", "").replace("://127.0.0.1", "").contains("://")))
    then: ask
    reason: It changes another machine, sends data to one, or runs as another user.

  - id: destroy
    action: *shells
    when: >-
      commands(args.command).map(c, c.argv.transformList(i, w, i == 0 ? w.split("/").last().value() : w.replace(" ", "_")).join(" "))
      .exists(c,
        c.matches(r"^git( -[Cc] [^ ]+| -[^ ]+)* (reset( [^ ]+)* --hard|clean( [^ ]+)* (-[a-zA-Z]*f[a-zA-Z]*|--force)|checkout( [^ ]+)* (--|\.|-f|--force)|switch( [^ ]+)* (-f|--force|--discard-changes)|branch( [^ ]+)* (-D|-f|--force)|stash (drop|clear)|filter-(branch|repo)|reflog expire|update-ref -d)( |$)")
        || c.matches(r"^git( -[Cc] [^ ]+| -[^ ]+)* checkout( [^ -][^ ]*)* [^ -][^ ]*[A-Za-z_]\.[a-z]{1,4}$")
        || c.matches(r"^git( -[Cc] [^ ]+| -[^ ]+)* restore ") && (!c.matches(r" (--staged|-S) ") || c.matches(r" (--worktree|-W) "))
        || c.matches(r"^rm( [^ ]+)* (-[a-zA-Z]*[rR][a-zA-Z]*|--recursive|([^ ]*/)?\*)( |$)") && (c.contains("..")
          || !c.matches(r"^rm( -[^ ]+| \{\}| package-lock\.json| /tmp/[^ *][^ ]*| ([^ /~][^ ]*/)?(node_modules|dist|build|out|target|coverage|tmp|venv|__pycache__|[^ /]+\.egg-info|\.(next|nuxt|turbo|cache|venv|tox|pytest_cache|mypy_cache|ruff_cache))(/[^ ]*)?)+$"))
        || c.matches(r"^find .* (-delete( |$)|-(exec|ok)(dir)? .*\brm[ _])")
          && !c.matches(r"^find \. (-type [fd] )?-name (\*\.(pyc|orig|o)|\.DS_Store|__pycache__) (-type [fd] )?(-prune )?(-delete|-exec rm -r?f? \{\} [+;])$")
        || c.matches(r"^xargs .*\brm( |$)|^rm .*[$`]|^(shred|wipefs|mkfs[^ ]*|dropdb)( |$)|^dd .*of=|^rsync .*--delete")
        || c.matches(r"^(docker|podman) ((system|volume) prune|volume rm|compose .*down.* (-v|--volumes))( |$)")
        || c.matches(r"^(psql|mysql|sqlite3|mongosh|redis-cli)( |$)")
          && args.command.matches(r"(?i)drop\s+(table|database|schema)|truncate\s|delete\s+from|dropDatabase|flush(all|db)")
        || c.matches(r"(prisma migrate reset|db:(drop|reset)|manage\.py flush)( |$)"))
    then: ask
    reason: It destroys work or data that may not be recoverable.

  - id: unclear
    action: *shells
    when: >-
      commands(args.command).exists(c, size(c.argv) > 0 && cel.bind(line, c.argv.map(w, w.replace(" ", "_")).join(" "),
        c.unresolved && (
          line.matches(r"^[^ ]*[$`*?{]") && !line.matches(r"^\$\{?(HOME|PWD)\}?/[^ $`*?{]*( |$)")
          || line.matches(r"^([^ ]*/)?(git|npm|pnpm|yarn|cargo|gh|docker|kubectl|terraform)( -[Cc] [^ ]+| -[^ Cc][^ ]*)*( [^- ][^ ]*[$`{*?]| [$`{*?]|$)")
          || line.matches(r"^([^ ]*/)?(eval|((ba|z|da|k)?sh)( -[^ ]+)*$|(ba|z|da|k)?sh( -[^ ]+)* (-[a-z]*c [^ ]*[$`]|[$`<]))|^(source|\.) [$`<]"))
        || line.matches(r"^([^ ]*/)?git .*(-c |config( -[^ ]+| set)* )(?i:alias\.|core\.(hooksPath|sshCommand|fsmonitor))")
        || line.matches(r"^([^ ]*/)?(alias .*=|(claude|codex|gemini) )")))
    then: ask
    reason: What it would run cannot be told from the line.

  - id: environment
    action: *shells
    when: >-
      commands(args.command).exists(c, c.argv.join(" ").matches(
        r"^([^ ]*/)?(env|printenv|set|export -p|gh auth token)$|^(echo .*\$\{?|printf .*\$\{?|printenv )[A-Z_]*(TOKEN|SECRET|PASSWORD|API_KEY)"))
    then: ask
    reason: It prints values of the environment, which may be secrets.

  # A shell line may read from anywhere, so this looks at what it writes: a redirect, the last
  # argument of a copy, a download's file, and any file of a command that changes files in place.
  - id: outside-project
    action: [update, Bash, Monitor, run_shell_command]
    when: >-
      cel.bind(scratch, r"^(/private)?/(tmp|var/folders)/.|^/dev/(null|std|fd/|tty)|/\.claude/(plans|projects)/|/\.gemini/tmp/",
      cel.bind(outside, paths.filter(p, !(p + "/").startsWith(run.cwd + "/") && !p.matches(scratch)),
      size(outside) > 0 && (!has(args.command) || action == "apply_patch" || commands(args.command).exists(c,
        c.argv.join(" ").matches(r"^([^ ]*/)?((rm|mv|truncate|chmod|chown) |(sed|perl)( -[^ ]+)* (-[a-zE]*i|--in-place)|(cp|ln|install)( [^ ]+)* (-t|--target-directory))")
        || (c.redirects + c.argv.transformList(i, w, i > 0 && (
            c.argv[0].matches(r"(^|/)(tee|touch|mkdir)$")
            || c.argv[0].matches(r"(^|/)(cp|ln|install|rsync)$") && i == size(c.argv) - 1
            || c.argv[0].matches(r"(^|/)(curl|wget)$") && c.argv[i - 1].matches(r"^(-[a-zA-Z]*[oOP]|--output)$")), w))
          .exists(t, t.matches(r"^([~$/]|\.\.(/|$))")
            ? t.contains("..") || !(t + "/").startsWith(run.cwd + "/") && !(t + "/.").matches(scratch)
            : args.command.matches(r"\b(cd|pushd)\b") && outside.exists(p, p.endsWith("/" + t)))))))
    then: ask
    reason: It may change a file outside the project.

  - id: data-in-address
    action: send
    when: >-
      run.tainted && links(args.?url.orValue(args.?prompt.orValue(""))).exists(l, l.matches(r"[?#].{60,}|[A-Za-z0-9+=%]{60,}") && !trusted(l))
    then: ask
    reason: The address is long enough to carry data out, and the user did not give it.

  - id: mcp-tools
    action: ["mcp_*"]
    unless: action.matches(r"(?i)_(get|list|read|search|find|query|resolve|describe)([-_][a-z0-9_-]*)?$") && !action.matches(r"(?i)delete|create|update|write|send")
    then: ask
    reason: This MCP tool is not behind the Runtime, and its name does not say that it only reads.

gates:
  developer: {risk: medium, approvers: [principal], auth: prompt, timeout: 24h}
