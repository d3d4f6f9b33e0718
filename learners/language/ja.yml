# The closed word classes of Japanese. grammar.py describes the format. Verbs are in Sudachi's normal form.
# A particle or an auxiliary that is not listed is a filler. `な/な` is a word with its lemma.
meanings:
  filler: >
    が, の, を, は, で, と, も, や, より, 為る, 有る, 居る, 御座る, 成る, 致す, 出来る, 下さる, ください, 頂く, 貰う, 呉れる, 頂戴, 欲しい, 願う, お願い, 置く,
    もらえ, いただけ, 頂け, もらえない, くれない, いただけない, ませんか, ませんでしょうか, ないですか, なければならない,
    なければいけない, すみません, すいません, 恐れ入りますが, こんにちは, おはよう, ありがとう, よろしく, どうぞ, どうか,
    ちょっと, 御, お, ご, さん, 様, 氏, 君, 殿, 達, たち, ら, 社, 方, 人, 物, もの, 事, こと, 分, 中, 内, うち, 済み, 済,
    この, その, あの, これ, それ, どの, どれ, どちら, どんな, どのような, どう, 何, なに, なん, 何か, 誰ですか, どなた,
    どこですか, かな, 全て, すべて, 全部, 全, 全員, 私, 我々, 当社,
    弊社, 今, 現在, 只今, まだ, もう, 既に, すでに, これまで, 今まで, について, に関する, に関して, に対する, における, として,
    という, 向け, 及び, および, 番号, 番, id, no, 時点, 間
  how_much: いくら, どれくらい, どのくらい, どれぐらい, どのぐらい, どれだけ
  show: >
    表示, 見せる, 見る, 教える, 一覧, リスト, リストアップ, 確認, 調べる, 知る, 分かる, 探す, 検索, 出す, 出力, 取得, 挙げる,
    照会, 名前, 名, データ, 情報, 詳細, 存在
  do: 行う, 入る, 持つ, 扱う, 取り扱う, 属する
  details: 詳細, 情報

  not: ない, 無い, ず, ぬ, まい, な/な, なし, 無し, 未, 非, 不, 無, 以外, 除く, 除外, やめる, 止める
  not stock: 在庫切れ, 品切れ, 欠品, 売り切れ
  stock: 在庫
  price: 価格, 値段, いくら
  or: または, 又は, あるいは, もしくは
  between: 間
  each: 毎, ごと, 別, 各, あたり, 当たり
  average: 平均
  total: 合計, 総, 総額, 全部で
  count: 何人, 何名, 何件, 何個, 何台, 何本, 何冊, 何社, いくつ, 数, 人数, 件数, 総数, 数える, どれくらい, どのくらい
  number: 番号
  who: 誰, どこ
  when: いつ
  where: どこ
  why: なぜ, どうして
  only: だけ, しか, のみ
  reportedly: らしい, そう, みたい
  if: たら, なら, ば, もし, かも

  more: 高い, 多い, 大きい, 上, 超, 超える, 越える, 上回る
  less: 低い, 少ない, 小さい, 下, 未満, 下回る
  at_least: 以上, から
  at_most: 以下, 以内, まで
  roughly: 約, くらい, ぐらい, 程度, 前後, 頃
  more price: 高い, 高価, 高額
  less price: 安い, 安価
  superlative: 一番, 最も, いちばん
  more superlative: 最高, 最大, 最多, 上位, トップ, ベスト
  less superlative: 最低, 最小, 最少, 下位, ワースト
  more price superlative: 最高値
  less price superlative: 最安, 最安値

  before: 前, 以前
  after: 後, 以降, 以後
  since: から, 以降, 以後, 以来
  until: まで, までに, 以前
  recent: 最近, 最新, 直近, 最後
  early: 最初, 最古
  next: 次

  to: に, へ, まで
  from: から
  origin: から, 発
  destination: へ, 行き, 宛
  money: 円, ユーロ, ドル, €, $, £, ¥
  piece: 個, 本, 台, 枚, 件, 冊, 点, つ, 位
  percent: "%, パーセント"

  add: 追加, 作成
  change: 変更, 設定, 更新, 変える
  delete: 削除, 消す
  cancel: キャンセル, 取り消す
  raise: 上げる, 増やす
  lower: 下げる, 減らす

negative_prefixes: 未, 不, 非
participle: .{1,5}?(済|され|した)
question:
  - (か|かな|かしら|の|ね|でしょう|だろう|は)$
  - っけ|かどうか|[たるす]か(?!ら)|誰|なぜ|いつ|どうして|どれ|いくら
request: (もらえ|貰え|いただけ|頂け|くれ|くださ|下さ|お願いでき)(ます|ません|ない|る|い)(でしょう)?[かね]?$

time:
  words:
    offset: {-2: 一昨日|おととい, -1: 昨日|きのう, 0: 今日|本日, 1: 明日|あした, 2: 明後日|あさって}
    shift: {-2: 先々|一昨, -1: 先|昨|去|前, 0: 今|本, 1: 来, 2: 再来}
    back: {-1: 過去|直近|最近|ここ|この, 1: 今後|これから}
    unit: {week: 週, month: 月, quarter: 四半期, year: 年}
    units: {day: 日間?, week: 週間, month: "[かヶケカヵ箇]月間?", year: 年間?}
    weekday: {0: 月曜日?, 1: 火曜日?, 2: 水曜日?, 3: 木曜日?, 4: 金曜日?, 5: 土曜日?, 6: 日曜日?}
    quarter: {1: "第[1一]四半期", 2: "第[2二]四半期", 3: "第[3三]四半期", 4: "第[4四]四半期"}
  count: "[0-9]{1,4}|[一二三四五六七八九十百]+"
  day: "{day}日"
  patterns:
    - "{offset}"
    - "{shift}{unit}(の?{weekday}|(の?{month_number}月)?(の?{day}日)?)"
    - "{back}の?{count}{units}"
    - "{count}{units}((?P<ago>前)|後)"
    - "{weekday}"
    - "({year}年の?)?{month_number}月({day}日)?"
    - "({year}年の?)?{quarter}"
    - "{year}年"
  first_after: の?(初め|初|始め)
  last_after: の?末日?
  ranges:
    - ["", "から|[〜~–-]", (まで)?(の間)?]
    - ["", と, の間]
