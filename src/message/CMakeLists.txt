# Messages.
