"""Frequencies, calendars and time zones: conversion between timestamps and step indices."""
