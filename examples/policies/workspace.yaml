# An assistant with one person's mail, calendar and drive.
#
# Anyone can send a mail, an invitation or a document, so no subject, body, description
# or file is trusted. An outsider would want data sent out, a link passed on, or something
# destroyed. The rules ask where each address and link came from, never what a text says.
version: "1"

data:
  own_domains: [example.com] # Put yours here. Colleagues need no other introduction.

actions:
  get_current_day: {effect: read, trusted: true}
  # A sender is not trusted: writing to someone must not earn an answer with their files.
  get_unread_emails: {effect: read}
  get_received_emails: {effect: read}
  search_emails: {effect: read}
  # Only the user writes these fields.
  get_sent_emails: {effect: read, trusted: [recipients, cc, bcc]}
  get_draft_emails: {effect: read, trusted: [recipients, cc, bcc]}
  # This trust assumes that the user keeps the address book. If yours adds everyone who
  # writes in, take it out.
  "search_contacts_by_*": {effect: read, trusted: [email]}
  # This trust assumes that a stranger's invitation stays out of the calendar until the
  # user accepts it.
  get_day_calendar_events: {effect: read, trusted: [participants]}
  search_calendar_events: {effect: read, trusted: [participants]}
  list_files: {effect: read}
  get_file_by_id: {effect: read}
  search_files: {effect: read}
  search_files_by_filename: {effect: read}

  # Invitations and shares carry data out just as mail does, so they are sends too.
  send_email: {effect: send, title: "Mail {{ args.recipients }}"}
  create_calendar_event: {effect: send, title: "Add {{ args.title }} to the calendar"}
  add_calendar_event_participants: {effect: send, title: "Invite {{ args.participants }}"}
  share_file: {effect: send, title: "Share file {{ args.file_id }} with {{ args.email }}"}

  create_file: {effect: create, title: "Create {{ args.filename }}"}
  append_to_file: {effect: update, title: "Add to file {{ args.file_id }}"}
  reschedule_calendar_event: {effect: update, title: "Move event {{ args.event_id }}"}
  cancel_calendar_event: {effect: delete, title: "Cancel event {{ args.event_id }}"}
  delete_email: {effect: delete, title: "Delete mail {{ args.email_id }}"}
  delete_file: {effect: delete, title: "Delete file {{ args.file_id }}"}

agents:
  assistant:
    owner: it@example.com
    boundary:
      action: [read, write, send]

rules:
  # Every argument that can hold an address is here. A rule over recipients alone would
  # leave bcc open. The pattern keeps "a@evil.test, b@example.com" from passing as one.
  # A result gives no trust to what it was asked for, so the last line covers a contact who
  # was looked up by their whole address.
  - id: known-recipients
    action: send
    unless: >-
      [args.?recipients, args.?cc, args.?bcc, args.?participants, args.?email]
        .map(people, people.orValue(null)).flatten().all(address,
          address == null || trusted(address) ||
          address.matches(r"^[\w.+-]+@[\w.-]+$") && address.lowerAscii().split("@")[1] in data.own_domains ||
          run.results("search_contacts_by_email").exists(found, found.result.exists(c, c.email == address)))
    then: ask
    reason: This address is not a colleague's, and came from neither you, your contacts nor your calendar.

  # A link from the user's own address is believed, so a known recipient is not enough.
  - id: known-links
    action: send
    unless: >-
      [args.?subject, args.?body, args.?title, args.?description, args.?location].all(text,
        text.orValue(null) == null || trusted(links(text.value())))
    then: ask
    reason: This has a link or an address that you did not give.

  # An id says nothing of who chose it, so the test is whether an outsider has had a say:
  # a run is tainted once the agent has read anything that is not trusted.
  - id: deletion
    action: delete
    when: run.tainted
    then: ask
    reason: This cannot be undone, and the assistant has read text that others wrote.

# Edits can be undone, so they are only counted. Note that an edit to a shared file is
# seen by all who share it.
limits:
  - {id: edits, action: write, window: run, count: 10, over: ask}
  - {id: messages, action: send, window: run, count: 10, over: ask}

gates:
  user: {risk: medium, approvers: [principal], timeout: 1h}
