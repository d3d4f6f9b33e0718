-- A made-up factory for bicycles and carts. This runs on SQLite and on PostgreSQL.
CREATE TABLE suppliers (name TEXT PRIMARY KEY);
CREATE TABLE customers (name TEXT PRIMARY KEY);
CREATE TABLE machines (name TEXT PRIMARY KEY, hours_per_week INTEGER NOT NULL);
CREATE TABLE materials (
    code TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    name_de TEXT,
    name_ja TEXT,
    price NUMERIC(10, 2) NOT NULL CHECK (price >= 0),
    stock INTEGER NOT NULL CHECK (stock >= 0),
    minimum INTEGER NOT NULL,
    supplier TEXT REFERENCES suppliers
);
CREATE TABLE products (
    code TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    name_de TEXT,
    name_ja TEXT,
    price NUMERIC(10, 2) NOT NULL CHECK (price >= 0),
    stock INTEGER NOT NULL
);
CREATE TABLE parts (
    product TEXT REFERENCES products,
    material TEXT REFERENCES materials,
    quantity INTEGER NOT NULL,
    PRIMARY KEY (product, material)
);
CREATE TABLE orders (
    number INTEGER PRIMARY KEY,
    customer TEXT NOT NULL REFERENCES customers,
    product TEXT NOT NULL REFERENCES products,
    quantity INTEGER NOT NULL CHECK (quantity > 0),
    due DATE NOT NULL,
    machine TEXT REFERENCES machines
);

INSERT INTO suppliers VALUES ('Nordstahl'), ('Alpine Rubber'), ('Müller & Söhne'), ('青葉金属'), ('Harbour Paints');
INSERT INTO customers VALUES ('Velo City'), ('Radhaus Grün'), ('さくら商事'), ('Lakeside Rentals');
INSERT INTO machines VALUES ('Lathe 1', 80), ('Lathe 2', 60), ('Laser Cutter', 100), ('Welding Robot', 120);
INSERT INTO materials VALUES
    ('M-101', 'Steel Tube', 'Stahlrohr', '鋼管', 14.20, 640, 200, 'Nordstahl'),
    ('M-102', 'Steel Bolt', 'Stahlschraube', '鋼ボルト', 0.12, 9000, 5000, 'Nordstahl'),
    ('M-103', 'Aluminium Sheet', 'Aluminiumblech', 'アルミ板', 38.50, 45, 60, '青葉金属'),
    ('M-104', 'Rubber Tyre', 'Gummireifen', 'ゴムタイヤ', 11.90, 380, 400, 'Alpine Rubber'),
    ('M-105', 'Ball Bearing', 'Kugellager', '玉軸受', 2.75, 1500, 500, 'Müller & Söhne'),
    ('M-106', 'Copper Wire', 'Kupferdraht', '銅線', 6.40, 210, 100, '青葉金属'),
    ('M-107', 'Red Lacquer', 'Roter Lack', '赤色塗料', 21.00, 30, 20, 'Alpine Rubber');
INSERT INTO products VALUES
    ('P-1', 'Touring Bike', 'Tourenrad', 'ツーリング自転車', 899.00, 35),
    ('P-2', 'Cargo Bike', 'Lastenrad', 'カーゴバイク', 2450.00, 8),
    ('P-3', 'Hand Cart', 'Handwagen', '手押し車', 149.00, 120),
    ('P-4', 'Scooter', 'Roller', 'スクーター', 210.00, 64);
INSERT INTO parts VALUES
    ('P-1', 'M-101', 4), ('P-1', 'M-102', 36), ('P-1', 'M-104', 2), ('P-1', 'M-105', 6),
    ('P-2', 'M-101', 9), ('P-2', 'M-103', 2), ('P-2', 'M-104', 3), ('P-2', 'M-106', 1),
    ('P-3', 'M-102', 20), ('P-3', 'M-103', 1), ('P-3', 'M-107', 1),
    ('P-4', 'M-101', 1), ('P-4', 'M-105', 4);
INSERT INTO orders VALUES
    (7001, 'Velo City', 'P-1', 40, '2027-04-12', 'Welding Robot'),
    (7002, 'Radhaus Grün', 'P-2', 6, '2027-04-30', 'Laser Cutter'),
    (7003, 'さくら商事', 'P-4', 150, '2027-05-03', 'Lathe 1'),
    (7004, 'Lakeside Rentals', 'P-1', 25, '2027-05-21', 'Lathe 1'),
    (7005, 'Velo City', 'P-3', 80, '2027-06-15', NULL);
