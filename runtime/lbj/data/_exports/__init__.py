"""What annotation tools export, brought to one form: a `Task` for each text, with offsets in characters."""
