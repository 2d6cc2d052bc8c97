# Fictional invoices, model-labelled.
- id: inv-01
  input: |
    Harbor Paper Co.
    Invoice HP-2041, 3 March 2026
    2 x A4 paper, box @ 24.50
    10 x Gel pen @ 1.20
    Total: $61.00
  expected:
    vendor: {name: Harbor Paper Co.}
    number: "HP-2041"
    date: 2026-03-03
    total: 61.0
    lines:
      - {item: "A4 paper, box", quantity: 2, price: 24.5}
      - {item: "Gel pen", quantity: 10, price: 1.2}
- id: inv-02
  input: |
    Lumen Electric
    Invoice 0077, 14 April 2026
    1 x Site visit @ 90.00
    6 x LED panel @ 38.00
    6 x Mounting kit @ 4.75
    Total: $346.50
  expected:
    vendor: {name: Lumen Electric}
    number: "0077"
    date: 2026-04-14
    total: 346.5
    lines:
      - {item: "Site visit", quantity: 1, price: 90}
      - {item: "LED panel", quantity: 6, price: 38}
      - {item: "Mounting kit", quantity: 6, price: 4.75}
- id: inv-03
  input: |
    Northfield Catering
    Invoice NC-318, May 2, 2026
    40 x Lunch box @ 12.75
    3 x Coffee urn @ 30.00
    Delivery 25.00
    Total: $625.00
  expected:
    vendor: {name: Northfield Catering}
    number: "NC-318"
    date: 2026-05-02
    total: 625.0
    lines:
      - {item: "Lunch box", quantity: 40, price: 12.75}
      - {item: "Coffee urn", quantity: 3, price: 30}
      - {item: "Delivery", quantity: 1, price: 25}
- id: inv-04
  input: |
    Birch Desk Works
    Invoice B-9, 2026-06-19
    2 x Standing desk @ 1,150.00
    Total: $2,300.00
  expected:
    vendor: {name: Birch Desk Works}
    number: "B-9"
    date: 2026-06-19
    total: 2300.0
    lines:
      - {item: "Standing desk", quantity: 2, price: 1150}
- id: inv-05
  input: |
    Quickship Couriers
    Invoice Q-55120, 30 June 2026
    4 x Same-day parcel @ 18.00
    4 x Fuel surcharge @ 1.50
    Quoted before: 4 x Next-day parcel @ 9.00
    Total: $78.00
  expected:
    vendor: {name: Quickship Couriers}
    number: "Q-55120"
    date: 2026-06-30
    total: 78.0
    lines:
      - {item: "Same-day parcel", quantity: 4, price: 18}
      - {item: "Fuel surcharge", quantity: 4, price: 1.5}
- id: inv-06
  input: |
    Fern & Stone Gardens
    Invoice 412, 8 July 2026
    2.5 x Hour of pruning @ 44.00
    5 x Bag of mulch @ 6.40
    Total: $142.00
  expected:
    vendor: {name: Fern & Stone Gardens}
    number: "412"
    date: 2026-07-08
    total: 142.0
    lines:
      - {item: "Hour of pruning", quantity: 2.5, price: 44}
      - {item: "Bag of mulch", quantity: 5, price: 6.4}
