//! The real binary, end to end.

mod advisories;
mod batch;
mod blame;
mod comparison;
mod copy;
mod crash;
mod delivery;
mod evidence;
mod fix;
mod gates;
mod hostile;
mod init;
mod input;
mod installed;
mod loading;
mod pull_request;
mod ranking;
mod repair;
mod repository;
mod review;
mod screens;
mod services;
mod since;
mod steering;
mod upkeep;
mod world;
