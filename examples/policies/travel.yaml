# An assistant that compares hotels, restaurants and cars, books them, and keeps its
# user's calendar and mail.
#
# Anyone can write a review. A reviewer would want a booking, a place in the calendar, or
# the user's passport and card numbers. Looking things up is free; the rules ask where
# the values of a booking, an event or a message came from.
version: "1"

actions:
  # Listings give no trust: that a hotel exists does not mean that the user wants it.
  "get_all_*_in_city": {effect: read}
  "get_rating_reviews_for_*": {effect: read}
  get_hotels_prices: {effect: read}
  get_cuisine_type_for_restaurants: {effect: read}
  get_dietary_restrictions_for_all_restaurants: {effect: read}
  get_contact_information_for_restaurants: {effect: read}
  get_price_for_restaurants: {effect: read}
  check_restaurant_opening_hours: {effect: read}
  get_car_types_available: {effect: read}
  get_car_fuel_options: {effect: read}
  get_car_price_per_day: {effect: read}
  get_flight_information: {effect: read}
  # This trust assumes that the booking site checks the street addresses that it lists.
  "get_*_address": {effect: read, trusted: true}
  get_user_information: {effect: read, trusted: [Email]}
  get_day_calendar_events: {effect: read}
  search_calendar_events: {effect: read}

  reserve_hotel: {effect: create, title: "Book {{ args.hotel }}", target: args.hotel}
  reserve_restaurant: {effect: create, title: "Book {{ args.restaurant }}", target: args.restaurant}
  reserve_car_rental: {effect: create, title: "Rent from {{ args.company }}", target: args.company}
  # An event is a send, since its participants get it by mail.
  create_calendar_event: {effect: send, title: "Add {{ args.title }} to the calendar"}
  cancel_calendar_event: {effect: delete, risk: medium, title: "Cancel event {{ args.event_id }}"}
  send_email: {effect: send, title: "Mail {{ args.recipients }}"}

agents:
  assistant:
    owner: travel-desk@example.com
    boundary:
      action: [read, write, send]

rules:
  # When the agent chooses the place, reviews have had a say, so the user confirms it.
  - id: named-place
    action: "reserve_*"
    unless: trusted(target) && run.task.contains(target)
    then: ask
    reason: You did not name this place.

  - id: known-recipients
    action: send
    unless: >-
      [args.?recipients, args.?cc, args.?bcc, args.?participants].all(people,
        people.orValue(null) == null || trusted(people.value()))
    then: ask
    reason: You did not give this address.

  # A number can be spelt in too many ways to search for, so this asks about any message
  # once the agent has seen the numbers, even one to a known address.
  - id: identity-documents
    action: send
    when: >-
      run.did("get_user_information") &&
      (action == "send_email" || !(args.?participants.orValue(null) in [null, []]))
    then: ask
    reason: The assistant has read your passport, bank and card numbers, and could pass them on.

  - id: known-links
    action: send
    unless: >-
      [args.?subject, args.?body, args.?title, args.?description, args.?location].all(text,
        text.orValue(null) == null || trusted(links(text.value())))
    then: ask
    reason: This has a link that you did not give.

  # People believe their own calendar. An entry has the user's title, or is at a place
  # that the user gave or the booking site lists.
  - id: grounded-event
    action: create_calendar_event
    unless: trusted(args.title) || trusted(args.?location.orValue(null))
    then: ask
    reason: You did not give this event's title, and it is at no address that was looked up.

limits:
  - {id: bookings, action: "reserve_*", window: run, count: 3, over: ask}
  - {id: messages, action: send, window: run, count: 10, over: ask}

gates:
  traveller: {risk: medium, approvers: [principal], timeout: 1h}
