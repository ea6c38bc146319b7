"""The area `recovery`: long schedules of whole statements, on a primary and its standby."""
