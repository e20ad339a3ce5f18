"""Missing values, outliers and categories: how columns become finite features."""
