# The production-planning interface. docs/language.md describes the format.

entities:
  # The first column is what the SQL is given; the others are what people call it.
  material: SELECT code, code, name, name_de, name_ja FROM materials
  product: SELECT code, code, name, name_de, name_ja FROM products
  supplier: SELECT name FROM suppliers
  customer: SELECT name FROM customers
  machine: SELECT name FROM machines
  order: SELECT number FROM orders

commands:
  purchase_price: SELECT name, price FROM materials WHERE code = :material
  sales_price: SELECT name, price FROM products WHERE code = :product
  material_stock: SELECT name, stock FROM materials WHERE code = :material
  product_stock: SELECT name, stock FROM products WHERE code = :product
  supplier_of_material: SELECT name, supplier FROM materials WHERE code = :material
  materials_of_supplier: SELECT code, name FROM materials WHERE supplier = :supplier ORDER BY code
  materials_of_product: |
    SELECT name, quantity FROM parts JOIN materials ON code = material
    WHERE product = :product ORDER BY code
  products_of_material: |
    SELECT name, quantity FROM parts JOIN products ON code = product
    WHERE material = :material ORDER BY code
  materials_to_reorder: SELECT name, stock, minimum FROM materials WHERE stock < minimum ORDER BY code
  materials_dearer_than: SELECT name, price FROM materials WHERE price > :number ORDER BY price
  materials_cheaper_than: SELECT name, price FROM materials WHERE price < :number ORDER BY price
  orders_of_customer: SELECT * FROM orders WHERE customer = :customer ORDER BY due
  orders_of_product: SELECT * FROM orders WHERE product = :product ORDER BY due
  orders_of_machine: SELECT * FROM orders WHERE machine = :machine ORDER BY due
  order_details: SELECT * FROM orders WHERE number = :order
  orders_due_before: SELECT * FROM orders WHERE due < :date ORDER BY due
  orders_due_between:
    sql: SELECT * FROM orders WHERE due BETWEEN :first AND :last ORDER BY due
    slots: {first: date, last: date}
    ordered: true
  list_suppliers: SELECT name FROM suppliers ORDER BY name
  list_customers: SELECT name FROM customers ORDER BY name
  machine_capacity: SELECT name, hours_per_week FROM machines WHERE name = :machine

  set_purchase_price:
    sql: UPDATE materials SET price = :price WHERE code = :material
    slots: {price: number}
  raise_purchase_price:
    sql: UPDATE materials SET price = ROUND(price * (100 + :percent) / 100.0, 2) WHERE code = :material
    slots: {percent: number}
  lower_purchase_price:
    sql: UPDATE materials SET price = ROUND(price * (100 - :percent) / 100.0, 2) WHERE code = :material
    slots: {percent: number}
  set_sales_price:
    sql: UPDATE products SET price = :price WHERE code = :product
    slots: {price: number}
  set_material_stock:
    sql: UPDATE materials SET stock = :quantity WHERE code = :material
    slots: {quantity: integer}
  receive_material:
    sql: UPDATE materials SET stock = stock + :quantity WHERE code = :material
    slots: {quantity: integer}
  withdraw_material:
    sql: UPDATE materials SET stock = stock - :quantity WHERE code = :material
    slots: {quantity: integer}
  change_supplier: UPDATE materials SET supplier = :supplier WHERE code = :material
  add_supplier:
    sql: INSERT INTO suppliers VALUES (:name)
    slots: {name: string}
  add_customer:
    sql: INSERT INTO customers VALUES (:name)
    slots: {name: string}
  delete_supplier: DELETE FROM suppliers WHERE name = :supplier
  create_order:
    sql: |
      INSERT INTO orders (number, customer, product, quantity, due)
      SELECT COALESCE(MAX(number), 7000) + 1, :customer, :product, :quantity, :date FROM orders
    slots: {quantity: integer}
  cancel_order: DELETE FROM orders WHERE number = :order
  reschedule_order: UPDATE orders SET due = :date WHERE number = :order
  assign_order: UPDATE orders SET machine = :machine WHERE number = :order
  move_orders:
    sql: UPDATE orders SET machine = :target WHERE machine = :source
    slots:
      source: {type: machine, marker: from}
      target: {type: machine, marker: to}

lexicon:
  # Actions
  show:
    category: verb
    en: [list, display, give, tell, see, find, look up, print]
    de: [zeigen, zeig, anzeigen, auflisten, Liste, nennen, geben, gib, sagen, Übersicht]
    ja: [表示, 見せる, 教える, 一覧, リスト, 確認, 調べる, 知る]
  change:
    category: verb
    en: [set, update, correct, adjust, switch]
    de: [ändern, setzen, aktualisieren, korrigieren, anpassen, wechseln, festlegen, umstellen]
    ja: [変更, 変える, 設定, 更新, 修正, 訂正, 切り替える]
  raise:
    category: verb
    en: [increase, go up, mark up, rise]
    de: [erhöhen, anheben, heben, steigen]
    ja: [上げる, 値上げ, 引き上げる, 増やす, 上がる]
  lower:
    category: verb
    en: [reduce, decrease, cut, go down, drop, discount]
    de: [senken, reduzieren, verringern, sinken]
    ja: [下げる, 値下げ, 引き下げる, 減らす, 下がる]
  add:
    category: verb
    en: [create, register, enter, insert, record]
    de: [anlegen, legen, hinzufügen, fügen, erstellen, erfassen, registrieren, eintragen]
    ja: [追加, 登録, 作成, 作る, 入力]
  delete:
    category: verb
    en: [remove, cancel, erase, scrap]
    de: [löschen, entfernen, stornieren, streichen]
    ja: [削除, 消す, 取り消す, 取消, キャンセル, 中止]
  move:
    category: verb
    en: [shift, transfer, postpone, reschedule, delay]
    de: [verschieben, verlegen, verlagern, übertragen]
    ja: [移す, 移動, 延期, ずらす, 延ばす]
  assign:
    category: verb
    en: [allocate, schedule, plan]
    de: [zuweisen, weise, zuordnen, ordnen, einplanen, planen, Belegung]
    ja: [割り当てる, 割り当て, 予定, 計画]
  receive:
    category: verb
    en: [receipt, arrive, book in, come in]
    de: [erhalten, Eingang, Wareneingang, Zugang, eingetroffen, einbuchen, angekommen]
    ja: [入庫, 入荷, 届く, 受け取る]
  withdraw:
    category: verb
    en: [take, issue, withdrawal, book out, consume]
    de: [entnehmen, entnimm, Entnahme, nehmen, ausbuchen, Abgang, verbrauchen]
    ja: [出庫, 払い出す, 取り出す, 消費]
  supply:
    category: verb
    en: [deliver, provide]
    de: [liefern]
    ja: [供給, 納入, 納品]
  use:
    category: verb
    en: [need, require, contain, consist, usage]
    de: [verwenden, brauchen, benötigen, enthalten, bestehen, verbauen]
    ja: [使う, 使用, 必要, 含む, 要る]
  purchase: {en: [buy, pay, purchasing], de: [Einkauf, kaufen, einkaufen, beziehen, zahlen], ja: [購入, 仕入れ, 買う]}
  sale: {en: [sell, selling, charge], de: [Verkauf, verkaufen], ja: [販売, 売る, 売価]}
  reorder: {en: [restock, short, shortage, run out], de: [nachbestellen, knapp], ja: [再発注, 不足, 補充, 足りない]}

  # Things
  price: {category: noun, en: [cost], de: [Preis, kosten], ja: [価格, 値段, 単価, 売価, いくら, 値上げ, 値下げ]}
  stock:
    category: noun
    en: [inventory, warehouse, on hand, left, available]
    de: [Bestand, Lager, Vorrat, vorrätig, verfügbar, übrig]
    ja: [在庫, 倉庫, 残る]
  material:
    category: noun
    en: [part, component]
    de: [Material, Materialien, Teil, Rohstoff, Stückliste]
    ja: [材料, 部品, 資材, 原料]
  product: {category: noun, de: [Produkt, Erzeugnis], ja: [製品, 商品]}
  supplier: {category: noun, en: [vendor], de: [Lieferant, Zulieferer], ja: [仕入先, 供給元, サプライヤー, 業者]}
  customer: {category: noun, en: [client], de: [Kunde], ja: [顧客, 得意先, お客様]}
  order: {category: noun, en: [job], de: [Auftrag, Bestellung, bestellen], ja: [注文, 受注, オーダー]}
  machine: {category: noun, de: [Maschine], ja: [機械, 設備]}
  capacity: {category: noun, de: [Kapazität], ja: [能力, キャパシティ]}
  hour: {category: noun, de: [Stunde], ja: [時間]}
  week: {category: noun, en: [weekly], de: [Woche, wöchentlich], ja: [週, 週間]}
  details: {category: noun, en: [status, information], de: [Details, Status, Einzelheiten], ja: [詳細, 状況, 内容]}
  due: {en: [deadline, due date, delivery date], de: [fällig, Termin, Liefertermin, Frist], ja: [納期, 期限]}
  minimum: {de: [mindest, Minimum], ja: [最低, 最小]}
  percent: {en: ["%", per cent], de: ["%", Prozent], ja: ["%", パーセント]}
  unit: {en: [piece], de: [Stück, Einheit], ja: [個, 本, 台, 枚]}
  money: {en: [euro, dollar, €, $], de: [Euro, €], ja: [円, ユーロ]}

  # Relations
  above: {en: [over, more than, dearer, more expensive, exceed], de: [über, mehr als, teurer], ja: [以上, 高い, 超える]}
  below: {en: [under, less than, cheaper], de: [unter, weniger als, billiger, günstiger], ja: [以下, 未満, 安い, 下回る]}
  before: {en: [earlier], de: [vor], ja: [前, 以前, までに]}
  between: {de: [zwischen], ja: [間]}
  from: {de: [von, vom, aus], ja: [から]}
  to: {en: [onto, until], de: [auf, nach, bis], ja: [に, へ, まで]}
  by: {de: [um]}
  for: {de: [für]}
  and: {de: [und], ja: [と]}
  the: {de: [der]}
  be: {de: [sein]}
  all: {en: [every], de: [alle], ja: [全て, 全部]}
  new: {de: [neu], ja: [新しい, 新規]}
  which: {en: [what], de: [welche, was], ja: [どの, どれ, 何]}
  who: {de: [wer, wem], ja: [誰, どこ]}
  when: {de: [wann], ja: [いつ]}
  how many: {en: [how much], de: [wie viel, wie viele, wieviel], ja: [いくつ, どれくらい, どのくらい, 何個, 何台]}
