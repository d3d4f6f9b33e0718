# The front desk of a hotel. docs/language.md describes the format.

entities:
  guest: SELECT id, name FROM guests
  room: SELECT name, name, name_de, name_ja FROM rooms
  city: SELECT name, name, name_de, name_ja FROM cities
  booking: SELECT number FROM bookings
  status: SELECT DISTINCT status FROM bookings

commands:
  bookings_of_guest: SELECT number, room, arrival, status FROM bookings WHERE guest = :guest ORDER BY arrival
  bookings_with_status: SELECT number, room, arrival FROM bookings WHERE status = :status ORDER BY arrival
  booking_details: SELECT * FROM bookings WHERE number = :booking
  unpaid_bookings: SELECT number, amount FROM bookings WHERE paid = 0 AND status <> 'cancelled' ORDER BY number
  arrivals:
    sql: |
      SELECT arrival, name, room FROM bookings JOIN guests ON id = guest
      WHERE arrival BETWEEN :first AND :last AND status <> 'cancelled' ORDER BY arrival
    slots: {first: date, last: date}
    ordered: true
  revenue:
    sql: |
      SELECT SUM(amount) AS revenue FROM bookings
      WHERE arrival BETWEEN :period_start AND :period_end AND (:room IS NULL OR room = :room) AND status <> 'cancelled'
    slots:
      period: period
      room: {type: room, optional: true}
  room_rates:
    sql: SELECT name, rate FROM rooms WHERE name IN :rooms ORDER BY name
    slots:
      rooms: {type: room, list: true}
  rooms_cheaper_than: SELECT name, rate FROM rooms WHERE rate < :number ORDER BY rate
  dearest_room: SELECT name, rate FROM rooms ORDER BY rate DESC LIMIT 1
  list_rooms: SELECT name, beds, rate FROM rooms ORDER BY name
  guests_from_city: SELECT name FROM guests WHERE city = :city ORDER BY name
  count_guests: SELECT COUNT(*) AS guests FROM guests
  phone_of_guest: SELECT name, phone FROM guests WHERE id = :guest
  best_guests:
    sql: |
      SELECT name, SUM(amount) AS spent FROM bookings JOIN guests ON id = guest
      GROUP BY id, name ORDER BY spent DESC LIMIT COALESCE(:top, 3)
    slots:
      top: {type: integer, optional: true}

  cancel_booking: UPDATE bookings SET status = 'cancelled' WHERE number = :booking
  mark_paid: UPDATE bookings SET paid = 1 WHERE number = :booking
  move_arrival: UPDATE bookings SET arrival = :date WHERE number = :booking
  set_rate: UPDATE rooms SET rate = :number WHERE name = :room

  # Sentences that no command is for.
  other:

lexicon:
  booking: {en: [reservation, book], de: [Buchung, Reservierung, buchen], ja: [予約]}
  guest: {en: [customer, visitor], de: [Gast, Kunde], ja: [宿泊客, ゲスト, 顧客, お客様, 客]}
  room: {de: [Zimmer], ja: [部屋, 客室]}
  arrival: {en: [arrive, check in, come], de: [Anreise, anreisen, Ankunft, ankommen, kommen], ja: [到着, チェックイン, 来る]}
  revenue: {en: [turnover, earn, income, sales], de: [Umsatz, Einnahme, verdienen, einnehmen], ja: [売上, 売り上げ, 収入]}
  price: {en: [rate, cost], de: [Preis, kosten], ja: [料金, 価格, 値段, いくら]}
  night: {en: [nightly], de: [Nacht], ja: [泊]}
  phone: {en: [phone number, telephone, telephone number], de: [Telefon, Telefonnummer], ja: [電話, 電話番号]}
  details: {en: [information], de: [Details, Einzelheiten], ja: [詳細, 内容]}
  status: {de: [Status], ja: [状況, ステータス]}
  pay: {en: [payment, settle], de: [bezahlen, bezahlt, Zahlung], ja: [支払う, 支払い, 払い, 入金]}
  live: {de: [wohnen, leben], ja: [住む, 在住]}
  spend: {de: [ausgeben], ja: [使う]}
  open: {de: [offen], ja: [保留, 保留中]}
  confirmed: {de: [bestätigt], ja: [確定, 確定済み]}
  cancel: {de: [stornieren], ja: [キャンセル, 取り消す]}
  mark: {en: [record], de: [markieren], ja: [記録]}
  move: {en: [postpone, shift, reschedule], de: [verschieben, verlegen], ja: [延期, ずらす]}
  change: {en: [set, update], de: [ändern, setzen], ja: [変更, 設定, 変える]}
