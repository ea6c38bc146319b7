# A transaction drops a table from a publication and takes that back. It writes 1000 rows, and
# then drops the table for good. The rows must be sent; when streaming, stock loses most.
# Permutation 2 (streaming off) is the control.
setup { CREATE TABLE t (a int); CREATE PUBLICATION pub FOR TABLE t; }
setup { SELECT 'init' FROM pg_create_logical_replication_slot('s', 'pgoutput'); }
teardown { DROP TABLE t, other; DROP PUBLICATION pub; SELECT 'stop' FROM pg_drop_replication_slot('s'); }

session s1
step undo { BEGIN; SAVEPOINT sp; ALTER PUBLICATION pub DROP TABLE t; ROLLBACK TO sp; RELEASE sp; }
step other_ddl { CREATE TABLE other (); }
step fill { INSERT INTO t SELECT generate_series(1, 1000); }
step redo { ALTER PUBLICATION pub DROP TABLE t; COMMIT; }

session s2
step small { SET logical_decoding_work_mem = '64kB'; }
step get { SELECT count(*) = 1000 AS all_sent FROM pg_logical_slot_get_binary_changes('s', NULL, NULL, 'proto_version', '2', 'publication_names', 'pub', 'streaming', 'on') WHERE get_byte(data, 0) = 73; }
step get_nostream { SELECT count(*) = 1000 AS all_sent FROM pg_logical_slot_get_binary_changes('s', NULL, NULL, 'proto_version', '2', 'publication_names', 'pub', 'streaming', 'off') WHERE get_byte(data, 0) = 73; }

permutation small undo other_ddl fill redo get
permutation small undo other_ddl fill redo get_nostream
