"""Demand forecasting under promotions, with the method chosen per group of series."""
