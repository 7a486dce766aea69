-- A database in format version 1, which every later version of the service must open. Do not edit it.
CREATE TABLE webhooks_format (version INTEGER NOT NULL);
CREATE TABLE subscribers (name TEXT PRIMARY KEY, url TEXT NOT NULL, rate INTEGER NOT NULL);
CREATE TABLE events (id TEXT PRIMARY KEY, body TEXT NOT NULL, received BIGINT NOT NULL);
CREATE INDEX events_by_age ON events (received);
CREATE TABLE deliveries (
	event      TEXT NOT NULL REFERENCES events ON DELETE CASCADE,
	subscriber TEXT NOT NULL,
	due        BIGINT NOT NULL,
	delivered  BOOLEAN NOT NULL DEFAULT FALSE,
	attempts   INTEGER NOT NULL DEFAULT 0,
	last_error TEXT NOT NULL DEFAULT '',
	PRIMARY KEY (event, subscriber)
);
CREATE INDEX deliveries_pending ON deliveries (subscriber, due) WHERE NOT delivered;

INSERT INTO webhooks_format VALUES (1);
INSERT INTO subscribers VALUES ('billing', 'SUBSCRIBER_URL', 100);
INSERT INTO events VALUES ('done', '{"order":1}', 1700000000000), ('pending', '{"order":2}', 1700000001000);
INSERT INTO deliveries VALUES
	('done', 'billing', 1700000000600, TRUE, 1, ''),
	('pending', 'billing', 1700000003000, FALSE, 2, 'the subscriber answered 500');
