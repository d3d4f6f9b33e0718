-- A made-up hotel. This runs on SQLite and on PostgreSQL.
CREATE TABLE cities (name TEXT PRIMARY KEY, name_de TEXT, name_ja TEXT);
CREATE TABLE guests (id INTEGER PRIMARY KEY, name TEXT NOT NULL, city TEXT REFERENCES cities, phone TEXT);
CREATE TABLE rooms (
    name TEXT PRIMARY KEY,
    name_de TEXT,
    name_ja TEXT,
    beds INTEGER NOT NULL,
    rate NUMERIC(8, 2) NOT NULL CHECK (rate >= 0)
);
CREATE TABLE bookings (
    number INTEGER PRIMARY KEY,
    guest INTEGER NOT NULL REFERENCES guests,
    room TEXT NOT NULL REFERENCES rooms,
    arrival DATE NOT NULL,
    amount NUMERIC(8, 2) NOT NULL,
    paid INTEGER NOT NULL,
    status TEXT NOT NULL
);

INSERT INTO cities VALUES
    ('Munich', 'München', 'ミュンヘン'), ('Kyoto', 'Kioto', '京都'), ('Vienna', 'Wien', 'ウィーン'),
    ('Dublin', NULL, 'ダブリン');
INSERT INTO guests VALUES
    (1, 'Anna Becker', 'Munich', '555-0101'), (2, 'Jürgen Weiß', 'Vienna', '555-0102'),
    (3, '田中花子', 'Kyoto', '555-0103'), (4, 'Liam O''Connor', 'Dublin', '555-0104'),
    (5, 'Maria Santos', 'Munich', '555-0105'), (6, 'Maria Santos', 'Dublin', '555-0106'),
    (7, 'Thomas Miller', 'Vienna', '555-0107'), (8, '佐藤健一', 'Kyoto', '555-0108');
INSERT INTO rooms VALUES
    ('Garden Suite', 'Gartensuite', 'ガーデンスイート', 4, 240.00),
    ('Tower Suite', 'Turmsuite', 'タワースイート', 3, 310.00),
    ('Lake Cabin', 'Seehütte', '湖畔コテージ', 2, 130.00),
    ('Attic Studio', 'Dachstudio', '屋根裏スタジオ', 1, 75.00),
    ('Courtyard Twin', 'Hofzwilling', '中庭ツイン', 2, 98.50);
INSERT INTO bookings VALUES
    (5001, 1, 'Garden Suite', '2026-03-09', 720.00, 1, 'completed'),
    (5002, 2, 'Lake Cabin', '2026-12-28', 520.00, 1, 'completed'),
    (5003, 3, 'Tower Suite', '2027-02-11', 930.00, 1, 'completed'),
    (5004, 4, 'Attic Studio', '2027-02-24', 150.00, 0, 'cancelled'),
    (5005, 1, 'Lake Cabin', '2027-03-10', 260.00, 0, 'completed'),
    (5006, 5, 'Courtyard Twin', '2027-03-16', 197.00, 1, 'confirmed'),
    (5007, 7, 'Garden Suite', '2027-03-18', 1200.00, 0, 'confirmed'),
    (5008, 8, 'Tower Suite', '2027-03-24', 620.00, 0, 'open'),
    (5009, 6, 'Attic Studio', '2027-04-06', 225.00, 0, 'open');
