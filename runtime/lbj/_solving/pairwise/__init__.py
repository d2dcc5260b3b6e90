"""Problems whose factors and rules each tie at most two choices, with too many loops for elimination."""
