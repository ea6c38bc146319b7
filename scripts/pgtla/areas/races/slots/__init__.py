"""The area `slots`: long schedules of whole statements, which the races' runner takes."""
