"""Files that hold other files. Each module lists what one kind holds, and `kinds` chooses among them."""
