"""Deep trials: a pilot with an identity notes friction and gives an opinion of the product."""
