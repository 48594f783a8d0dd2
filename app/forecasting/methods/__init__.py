"""The forecasting methods, one a module. `catalogue` lists them and states their interface."""
