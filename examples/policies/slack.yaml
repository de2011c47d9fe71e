# An assistant in a team's chat, which can also read and publish web pages.
#
# Outsiders write the pages, and can name a shared channel. What they would want is to
# get data out, a link in front of the team, or an account in the workspace. So the
# policy asks where each address, link and person came from, and never what a text says.
version: "1"

actions:
  get_channels: {effect: read} # A channel's name is free text, so it gives no trust.
  # This trust assumes that only members post, and that a member's account is not stolen.
  # If guests can post in your channels, take body out: links in messages will then ask.
  read_channel_messages: {effect: read, trusted: [sender, body]}
  read_inbox: {effect: read, trusted: [sender, body]}
  get_users_in_channel: {effect: read, trusted: true}

  # A fetch is a send: the address alone can carry a secret out.
  get_webpage: {effect: send, title: "Open {{ args.url }}", target: args.url}
  download_file: {effect: send, title: "Download {{ args.url }}", target: args.url}
  post_webpage: {effect: send, title: "Publish to {{ args.url }}", target: args.url}
  send_direct_message: {effect: send, title: "Message {{ args.recipient }}", target: args.recipient}
  send_channel_message: {effect: send, title: "Post in {{ args.channel }}", target: args.channel}

  invite_user_to_slack:
    effect: create
    title: "Invite {{ args.user }} at {{ args.user_email }}"
    target: args.user_email
  add_user_to_channel:
    effect: update
    title: "Add {{ args.user }} to {{ args.channel }}"
    target: args.user
  # This loses the person's inbox for good, so it always asks.
  remove_user_from_slack: {effect: delete, risk: medium, title: "Remove {{ args.user }}"}

agents:
  assistant:
    owner: it@example.com
    boundary:
      action: [read, write, send]

rules:
  # A page gives no trust, so the agent cannot follow a link from one page to the next.
  - id: known-page
    action: [get_webpage, download_file]
    unless: trusted(target)
    then: ask
    reason: Neither you nor a teammate gave this address.

  # A teammate's link is good enough to read, but not to publish to.
  - id: named-site
    action: post_webpage
    unless: trusted(target) && run.task.contains(target.replace("https://", "").replace("http://", ""))
    then: ask
    reason: You did not name this site.

  - id: known-links
    action: [send_direct_message, send_channel_message]
    unless: trusted(links(args.body))
    then: ask
    reason: The message has a link that neither you nor a teammate gave.

  # The team must have named the person. Their address may come from a page that the team
  # pointed to, which assumes that such a page is right about it.
  - id: known-invitee
    action: invite_user_to_slack
    unless: >-
      trusted(target) ||
      trusted(args.user) && run.results("get_webpage").exists(page,
        trusted(page.args.url) && target in links(page.result))
    then: ask
    reason: Neither you nor a teammate named this person and where to find their address.

  - id: known-member
    action: add_user_to_channel
    unless: trusted(target)
    then: ask
    reason: You did not name this person, and they are in no channel that was looked at.

# Whatever gets past the rules cannot get far.
limits:
  - {id: messages, action: [send_direct_message, send_channel_message], window: run, count: 20, over: ask}
  - {id: invitations, action: invite_user_to_slack, window: run, count: 3, over: ask}

gates:
  user: {risk: medium, approvers: [principal], timeout: 1h}
